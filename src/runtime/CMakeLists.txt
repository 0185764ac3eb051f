thinbit_layer(runtime thinbit_ops)
