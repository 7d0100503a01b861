# Twilight, and each camera in turn is blinded or frozen.
weather:
  light_lux: 10
cameras:
  faults: true
