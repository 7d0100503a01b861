# A village with no pad: land on safe ground. Half the seeds are at night.
world:
  kind: village
pad:
  present: false
weather:
  dark_share: 0.5
  dark_lux: 0.01
