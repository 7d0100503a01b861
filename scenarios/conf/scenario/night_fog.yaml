# Fog on a moonless night, and a faster vehicle.
weather:
  visibility_m: 50
  light_lux: 0.01
ugv:
  speed_mps: 5
