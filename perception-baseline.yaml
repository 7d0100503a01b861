# The baseline of `landbench check`; `landbench check --accept` writes it.
# A metric fails when it is worse than its value by more than its tolerance, in its own unit.
# Tolerances that you edit are kept.
inputs:
  script: 1
  seeds: [0]
  flights:
    day: {}
    night: {weather.light_lux: 0.01}
    fog: {weather.visibility_m: 30.0, weather.light_lux: 1000.0}
metrics:
  day.pose_availability: {value: 1.0, tolerance: 0.03}
  day.pose_error_m: {value: 0.004295, tolerance: 0.0014}
  day.attitude_error_deg: {value: 0.1104, tolerance: 0.042}
  day.detection_recall: {value: 0.0, tolerance: 0.03}
  day.slz_miou: {value: 0.4067, tolerance: 0.03}
  day.slz_false_safe: {value: 0.3713, tolerance: 0.03}
  day.bearing_error_px: {value: 0.04423, tolerance: 0.039}
  day.far_detection_recall: {value: 0.0, tolerance: 0.03}
  day.fusion_q_cb: {value: 0.6644, tolerance: 0.02}
  day.fusion_q_abf: {value: 0.6724, tolerance: 0.02}
  day.fusion_thermal_edges_kept: {value: 0.6682, tolerance: 0.02}
  night.pose_availability: {value: 1.0, tolerance: 0.03}
  night.pose_error_m: {value: 0.004639, tolerance: 0.0014}
  night.attitude_error_deg: {value: 0.4192, tolerance: 0.1}
  night.detection_recall: {value: 0.0, tolerance: 0.03}
  night.slz_miou: {value: 0.2085, tolerance: 0.03}
  night.slz_false_safe: {value: 0.7429, tolerance: 0.03}
  night.bearing_error_px: {value: 0.2294, tolerance: 0.076}
  night.far_detection_recall: {value: 0.0, tolerance: 0.03}
  night.fusion_q_cb: {value: 1.0, tolerance: 0.02}
  night.fusion_q_abf: {value: 0.9748, tolerance: 0.02}
  night.fusion_thermal_edges_kept: {value: 0.9748, tolerance: 0.02}
  fog.pose_availability: {value: 1.0, tolerance: 0.03}
  fog.pose_error_m: {value: 0.001669, tolerance: 0.00083}
  fog.attitude_error_deg: {value: 0.1394, tolerance: 0.048}
  fog.detection_recall: {value: 0.0, tolerance: 0.03}
  fog.slz_miou: {value: 0.2771, tolerance: 0.03}
  fog.slz_false_safe: {value: 0.6092, tolerance: 0.03}
  fog.bearing_error_px: {value: 0.04323, tolerance: 0.039}
  fog.far_detection_recall: {value: 0.0, tolerance: 0.03}
  fog.fusion_q_cb: {value: 0.6856, tolerance: 0.02}
  fog.fusion_q_abf: {value: 0.64, tolerance: 0.02}
  fog.fusion_thermal_edges_kept: {value: 0.9298, tolerance: 0.02}
