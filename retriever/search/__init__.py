"""The fused space, FAISS and the Kohonen map."""
