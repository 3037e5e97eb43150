# A network of word embeddings that ships with jaxwalk. It is not the paper's.
name: embedded
