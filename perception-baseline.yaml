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
  day.pose_error_m: {value: 0.003967, tolerance: 0.0013}
  day.attitude_error_deg: {value: 0.1185, tolerance: 0.044}
  day.detection_precision: {value: 1.0, tolerance: 0.03}
  day.detection_recall: {value: 1.0, tolerance: 0.03}
  day.slz_miou: {value: 0.7981, tolerance: 0.03}
  day.slz_false_safe: {value: 0.08556, tolerance: 0.03}
  day.bearing_error_px: {value: 0.04596, tolerance: 0.039}
  day.far_detection_recall: {value: 1.0, tolerance: 0.03}
  day.fusion_q_cb: {value: 0.6619, tolerance: 0.02}
  day.fusion_q_abf: {value: 0.6699, tolerance: 0.02}
  day.fusion_thermal_edges_kept: {value: 0.6677, tolerance: 0.02}
  night.pose_availability: {value: 1.0, tolerance: 0.03}
  night.pose_error_m: {value: 0.006156, tolerance: 0.0017}
  night.attitude_error_deg: {value: 0.5514, tolerance: 0.13}
  night.detection_precision: {value: 1.0, tolerance: 0.03}
  night.detection_recall: {value: 0.9677, tolerance: 0.03}
  night.slz_miou: {value: 0.7293, tolerance: 0.03}
  night.slz_false_safe: {value: 0.1257, tolerance: 0.03}
  night.bearing_error_px: {value: 0.2757, tolerance: 0.085}
  night.far_detection_recall: {value: 0.907, tolerance: 0.03}
  night.fusion_q_cb: {value: 1.0, tolerance: 0.02}
  night.fusion_q_abf: {value: 0.9748, tolerance: 0.02}
  night.fusion_thermal_edges_kept: {value: 0.9748, tolerance: 0.02}
  fog.pose_availability: {value: 1.0, tolerance: 0.03}
  fog.pose_error_m: {value: 0.001618, tolerance: 0.00082}
  fog.attitude_error_deg: {value: 0.1369, tolerance: 0.047}
  fog.detection_precision: {value: 1.0, tolerance: 0.03}
  fog.detection_recall: {value: 0.7581, tolerance: 0.03}
  fog.slz_miou: {value: 0.4696, tolerance: 0.03}
  fog.slz_false_safe: {value: 0.3228, tolerance: 0.03}
  fog.bearing_error_px: {value: 0.04301, tolerance: 0.039}
  fog.far_detection_recall: {value: 0.3023, tolerance: 0.03}
  fog.fusion_q_cb: {value: 0.686, tolerance: 0.02}
  fog.fusion_q_abf: {value: 0.6386, tolerance: 0.02}
  fog.fusion_thermal_edges_kept: {value: 0.9298, tolerance: 0.02}
