"""Model providers, spoken to in their own wire formats.

A framework would validate replies against OpenAI's schema, which llama.cpp's replies fail, and
would rebuild assistant messages, which DeepSeek and Anthropic want back untouched.
"""
