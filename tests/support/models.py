"""The smallest real models that do each job."""

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
GENERATOR = "HuggingFaceTB/SmolLM2-135M-Instruct"
JUDGE = "cross-encoder/nli-MiniLM2-L6-H768"
