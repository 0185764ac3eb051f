thinbit_layer(formats thinbit_tensor)
