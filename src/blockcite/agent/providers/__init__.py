"""The model APIs: three through their makers' SDKs, and Chat Completions for compatible servers.

A framework above the SDKs would rebuild the model's messages, which must go back untouched, and
would choose what to send by the model's name, which it cannot know for a model newer than itself.
"""
