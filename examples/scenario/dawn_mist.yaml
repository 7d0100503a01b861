# A scenario of your own, built on a shipped one:
#   landbench run --config-dir examples scenario=dawn_mist
defaults: [winding]
weather:
  light_lux: 5
  visibility_m: 60
