# One wide visible camera, ahead of the centre and a little miscalibrated; no thermal camera.
rate_hz: 30
ir: null
rgb:
  width: 1280
  height: 720
  fov_deg: 90
  distortion: [-0.12, 0.03]
  position_m: [0.06, 0.0, 0.08]
  believed_error:
    focal_scale: 1.005
    mount_deg: [0.3, -0.2, 0.0]
