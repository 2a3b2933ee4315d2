"""Adding classes to a class set from labelled frames. The backbone stays frozen."""
