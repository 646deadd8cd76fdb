"""Converts SmolLM2 or MiniLM from safetensors to GGUF, without torch: to_gguf.py MODEL_NAME OUT.gguf"""

import json
import struct
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

repo, out = sys.argv[1:]
config, tokenizer, tokenizer_config = (
    json.loads(Path(hf_hub_download(repo, name)).read_bytes())
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
)
kind, heads, layers = config["model_type"], config["num_attention_heads"], config["num_hidden_layers"]
vocab = tokenizer["model"]["vocab"]
tokens = sorted(vocab, key=vocab.get)
special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}

writer = gguf.GGUFWriter(out, kind)
writer.add_name(repo.split("/")[1])
writer.add_block_count(layers)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads)
writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
if kind == "llama":
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer_config["chat_template"])
else:
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_tokenizer_model("bert")
    writer.add_tokenizer_pre("default")
    # WordPiece marks the pieces that continue a word, and GGUF those that begin one.
    writer.add_token_list(
        [t if t[0] == "[" and t[-1] == "]" else t[2:] if t.startswith("##") else "\u2581" + t for t in tokens]
    )
    writer.add_bos_token_id(vocab["[CLS]"])
    writer.add_sep_token_id(vocab["[SEP]"])
    writer.add_unk_token_id(vocab["[UNK]"])
    writer.add_pad_token_id(vocab["[PAD]"])

raw = np.memmap(hf_hub_download(repo, "model.safetensors"), mode="r")
data = 8 + struct.unpack("<Q", raw[:8])[0]
names = gguf.get_tensor_name_map({"llama": gguf.MODEL_ARCH.LLAMA, "bert": gguf.MODEL_ARCH.BERT}[kind], layers)
for name, entry in json.loads(bytes(raw[8:data])).items():
    if name == "__metadata__" or name.startswith("pooler.") or name.endswith("position_ids"):
        continue
    start, end = entry["data_offsets"]
    tensor = np.array(raw[data + start : data + end])
    if entry["dtype"] == "BF16":
        tensor = tensor.view(np.uint16).astype(np.uint32) << 16
    tensor = tensor.view(np.float32).reshape(entry["shape"])
    if kind == "llama" and name.endswith(("q_proj.weight", "k_proj.weight")):
        # The two formats lay out the rotary pairs differently.
        groups = heads if "q_proj" in name else config["num_key_value_heads"]
        tensor = tensor.reshape(groups, 2, tensor.shape[0] // groups // 2, -1).swapaxes(1, 2).reshape(tensor.shape)
    if kind == "llama" and tensor.ndim == 2:
        tensor = tensor.astype(np.float16)
    writer.add_tensor(names.get_name(name, (".weight", ".bias")), tensor)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
