"""The descriptors that the channels are built on."""
