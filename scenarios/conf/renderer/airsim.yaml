name: airsim
