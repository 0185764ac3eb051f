thinbit_layer(ir thinbit_tensor)
