name: px4
