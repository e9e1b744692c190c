"""Model-written, model-labelled policies and ordinary messages that ship with Guardsmith."""
