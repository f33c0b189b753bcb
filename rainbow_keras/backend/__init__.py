"""Making the update quick on TensorFlow, which no other part of the package imports."""
