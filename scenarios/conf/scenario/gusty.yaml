# A strong wind, with its turbulence.
weather:
  wind_mps: 8
