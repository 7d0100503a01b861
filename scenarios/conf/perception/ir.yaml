name: ir
