# A vehicle that never stops turning.
ugv:
  path: figure_eight
  radius_m: 15
  speed_mps: 4
