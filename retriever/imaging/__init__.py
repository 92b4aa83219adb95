"""From files to pixels: scanning, decoding, segmentation and `Picture`."""
