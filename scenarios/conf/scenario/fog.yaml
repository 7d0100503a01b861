# Thick fog by day.
weather:
  visibility_m: 30
  light_lux: 1000
