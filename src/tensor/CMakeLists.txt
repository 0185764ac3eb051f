thinbit_layer(tensor thinbit_base)
