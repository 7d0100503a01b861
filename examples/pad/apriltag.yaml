# A printed 2 m pad: two large AprilTags for the approach, smaller ones for the touchdown.
# landbench run --config-dir examples pad=apriltag ugv.deck_width_m=2.2
size_m: 2.0
kind: printed
dictionary: APRILTAG_36h11
markers:
  - {id: 0, size_m: 0.76, x_m: 0.56, y_m: 0.5}
  - {id: 1, size_m: 0.76, x_m: -0.56, y_m: -0.5}
  - {id: 2, size_m: 0.3, x_m: 0.3, y_m: -0.3}
  - {id: 3, size_m: 0.3, x_m: -0.3, y_m: 0.3}
  - {id: 4, size_m: 0.14}
