# A moonless night.
weather:
  light_lux: 0.01
