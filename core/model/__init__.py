"""The model: one frozen encoder, and a LoRA-adapted token for each policy. No database here."""
