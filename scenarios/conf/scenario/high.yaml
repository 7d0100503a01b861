# A high start at dusk, over the vehicle or one of three look-alikes.
start:
  lowest_m: 80
  highest_m: 80
weather:
  light_lux: 3
world:
  lookalikes: 3
