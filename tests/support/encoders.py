"""A tiny encoder with random weights, which is enough to tell made-up words apart."""


def write_encoder(folder, texts, seed=0):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(" ".join(texts).split()))]
    torch.manual_seed(seed)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=2, **sizes)).save_pretrained(
        folder
    )
    BertTokenizer(vocab={word: place for place, word in enumerate(words)}).save_pretrained(folder)
    return folder
