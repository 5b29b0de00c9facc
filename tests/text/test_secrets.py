import pytest
from secret_shapes import SHAPES, is_hidden

from pyramid import Memory
from pyramid.text.secrets import MASK, mask_secrets

# Put together here, so that no scanner takes this file for a leak.
BODY = "x7Kq2Wm9" * 5
SECRETS = [
    *(
        prefix + BODY
        for prefix in (
            "sk-",
            "sk-ant-api03-",
            "sk-proj-",
            "ghp_",
            "github_pat_",
            "xoxb-",
            "AIza",
            "hf_",
            "sk_live_",
        )
    ),
    "AKIA" + "Q7X2" * 4,
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END OPENSSH PRIVATE KEY-----",
]


@pytest.mark.parametrize("secret", SECRETS)
def test_secret_is_masked_and_its_surroundings_stay(secret):
    assert mask_secrets(f"Use {secret} for now.") == f"Use {MASK} for now."


@pytest.mark.parametrize(
    "form",
    [
        "Authorization: Bearer {}",
        "postgres://app:{}@db/main",
        'API_KEY="{}"',
        "my password is {}",
        "密码是{}",
    ],
)
def test_value_that_is_called_a_secret_is_masked(form):
    assert mask_secrets(form.format(BODY)) == form.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "The task-management-system-overview page",
        "commit 3ea751c087f32b16e039a2233dd6eefecef325d5",
        "token = tokenizer2.encode(text)",
        "The secret is patience.",
        "My password is wrong.",
        "Store the password argon2id style.",
        "password = request.form['password']",
        "DB_PASSWORD=${DB_PASSWORD}",
        "--- PASS: TestLogin2 (0.01s)",
        "max_tokens = 4096",
        "All tests pass: `make test:ci`",
        'fields("PASSWORD", "username")',
        "https://example.com:8443/path?user=a@b.c",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_secrets(text) == text


def test_secret_reaches_no_file_by_any_way_in(memory, tmp_path, files_holding):
    (tmp_path / "chat.txt").write_text(f"User: My key is {SECRETS[0]}\nAssistant: Thanks.\n")
    memory.append(f"My key is {SECRETS[0]}")
    memory.remember(f"The key is {SECRETS[0]}")
    memory.import_files(tmp_path / "chat.txt")
    memory.process()
    assert len(memory.log()) == 4 and files_holding(BODY) == []


def test_masking_can_be_switched_off(home):
    with Memory(home, background=False, settings={"mask_secrets": False}) as memory:
        assert memory.append(SECRETS[0]).text == SECRETS[0]


def test_everyday_shapes_leave_no_four_characters_of_the_secret():
    assert len(SHAPES) == 100
    assert all(mask_secrets(once := mask_secrets(text)) == once for text, _ in SHAPES)
    assert [text for text, secret in SHAPES if not is_hidden(text, secret)] == []


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("Password for the router: {}", "Xk29fjq!a"),
        ("Password (staging): {}", "Stag1ng!x"),
        ("Password:\n{}", "NextLine99!"),
        ("login admin / password {}", "Zebra!991"),
        ("docker login -u bob -p {}", "D0ckerPw77"),
        ("passphrase: {}", "purple monkey dishwasher"),
        ("The wifi password is {}, tell Sam.", "correct horse battery staple"),
        ("My card number is {}, valid until May.", "4111 1111 1111 1111"),
        ("CVV {}", "737"),
        ("My bank PIN is {}.", "4821"),
        ("My Gmail password, which I never change, is {}", "Hazel2290x"),
        ("My Netflix login is ana@example.com / {}", "Birch7712!"),
        ("passphrase: {}", "velvet otter canyon spoon"),
    ],
)
def test_label_may_stand_apart_from_its_value(form, secret):
    assert mask_secrets(form.format(secret)) == form.format(MASK)


@pytest.mark.parametrize(
    "text", ["The password is stored using bcrypt hashing.", "My password is far too short for them."]
)
def test_sentence_about_a_password_is_no_passphrase(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize("id", ["m-1ld6ffpw2", "m-1ld6f3pwd", "m-1ld6pass", "m-0token", "m-4secret"])
def test_id_that_happens_to_end_like_a_label_hides_nothing(id):
    footnote = f'[^a-9kxfjzfjy]: user, typed 2026-12-31, {id}: "Zq14x number8"\nand {id}: "Tango8x9y7z"'
    assert mask_secrets(footnote) == footnote
