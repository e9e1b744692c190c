"""What serving needs to know about an encoder, and the names of the model's files."""

from pydantic import BaseModel, ConfigDict

# The longest text that is checked or stored.
MAX_CHARACTERS = 100_000

TOKENIZER = "tokenizer.json"
TEXT_GRAPH = "text.onnx"
POLICY_GRAPH = "policy.onnx"

LORA_CONFIG = "adapter_config.json"
LORA_WEIGHTS = "adapter_model.safetensors"
HEAD_WEIGHTS = "head.safetensors"


class EncoderSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    # The hub's commit or, for a folder, a hash of its weights.
    revision: str
    opening_ids: list[int]
    closing_ids: list[int]
    window_tokens: int
    # The scripts that its vocabulary covers. One that covers only Latin reads only English.
    scripts: list[str]
