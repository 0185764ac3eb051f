thinbit_layer(passes thinbit_ops)
