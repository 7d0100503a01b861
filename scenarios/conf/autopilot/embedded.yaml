name: embedded
