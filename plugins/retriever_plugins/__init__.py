"""The built-in descriptors, one a file. They use only what `retriever` exports."""
