# Another aircraft, camera, deck and pad:
#   landbench run --config-dir examples scenario=heavy_lifter trials=20
aircraft: heavy
cameras: wide_visible
pad: apriltag
ugv:
  deck_length_m: 3.0
  deck_width_m: 2.1
  deck_height_m: 1.0
  speed_mps: 4
