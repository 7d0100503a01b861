# A vehicle that stops and pulls away at random times.
ugv:
  stop_and_go: true
  speed_mps: 6
  acceleration_mps2: 2
