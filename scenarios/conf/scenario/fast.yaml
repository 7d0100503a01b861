# A fast vehicle.
ugv:
  speed_mps: 10
