# A 6 kg quadcopter. The autopilot's and the controller's gains follow from these.
mass_kg: 6.0
thrust_to_weight: 2.0
rotor_offset_m: 0.3
rotor_radius_m: 0.23
yaw_torque_m: 0.025
motor_lag_up_s: 0.03
motor_lag_down_s: 0.05
rotor_drag_n_per_mps: 0.7
drag_area_m2: 0.12
body_radius_m: 0.13
foot_offset_m: 0.27
gear_height_m: 0.33
