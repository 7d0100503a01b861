name: rgb
