from slug import slug


def test_words_are_lower_case_and_joined_by_hyphens():
    assert slug("  Hello,  World! ") == "hello-world"
