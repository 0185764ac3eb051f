thinbit_layer(ops thinbit_ir thinbit_kernels)
