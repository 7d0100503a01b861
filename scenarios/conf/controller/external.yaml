name: external
