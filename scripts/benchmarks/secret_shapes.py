"""A hundred made-up secrets as they are pasted and typed. Each is `(text, the secret in it)`."""

import random
import string
from collections.abc import Callable

from pyramid.text.secrets import MASK, mask_secrets

_RANDOM = random.Random(7)


def _of(letters: str, size: int) -> str:
    return "".join(_RANDOM.choices(letters, k=size))


_ALNUM = string.ascii_letters + string.digits
_VALUES: dict[str, Callable[[], str]] = {
    "password": lambda: _RANDOM.choice(
        ["Tr0ub4dor&3", "s3cr3t.Pa$$", "W1nter:2026!", "hunter22", "9fK$2.mQ:x"]
    ),
    "plain": lambda: _RANDOM.choice(["Sommer2026", "n0tMyDog", "hunter22"]),
    "url": lambda: _RANDOM.choice(["p@ss/w0rd", "a9/Kx@2m", "Zq8!r.T4"]),
    "hex": lambda: _of("0123456789abcdef", 40),
    "key": lambda: _of(_ALNUM, 36),
    "base64": lambda: "k9" + _of(_ALNUM + "+/", 41) + "=",
}
_FORMS = {
    "password": """
        DB_PASS={}
        MYSQL_PWD={} mysql shop
        export PGPASSWORD='{}'
        POSTGRES_PASSWORD: {}
        - REDIS_PASSWORD={}
        SMTP_PASSWORD     = {}
        password = "{}"
        password: '{}'
        **Password:** {}
        **Password**: `{}`
        The password is `{}`
        password: “{}”
        my password is: {}
        My password is {} if you need it
        the wifi password is {}
        The password for the staging box is {}
        I changed my password to {}
        {{"password": "{}"}}
        {{\\"password\\": \\"{}\\"}}
        {{'passwd': '{}'}}
        dbPassword := "{}"
        :password => "{}"
        spring.datasource.password={}
        <password>{}</password>
        | password | {} |
        docker login --password {} registry
        psql --password={}
        ENV ADMIN_PASSWORD {}
        $env:DB_PASSWORD = "{}"
        machine example.org login ana password {}
        user: ana, pw: {}
        Passphrase: {}
        Mein Passwort ist {}
        mi contraseña es {}
        密码：{}
        Server=db;User Id=sa;Password={};Encrypt=true
        curl -u ana:{} https://example.org
        mysql -u root -p{} shop
        sshpass -p '{}' ssh box
        CREATE USER ana IDENTIFIED BY '{}';
        ALTER ROLE app WITH PASSWORD '{}';
    """,
    "plain": """
        https://example.org/login?user=ana&password={}&next=home
        connect(host="db", password="{}")
        the root password's {}
        define('DB_PASSWORD', '{}');
        os.environ["DB_PASSWORD"] = "{}"
        login with ana / password {}
    """,
    "url": """
        postgres://app:{}@db.internal:5432/shop
        DATABASE_URL=mysql://root:{}@10.0.0.4/shop
        redis://:{}@cache:6379
        mongodb+srv://ana:{}@cluster0.example.net/?w=majority
        amqps://worker:{}@queue/vhost
        git clone https://ana:{}@example.org/shop.git
    """,
    "hex": """
        SECRET_KEY_BASE={}
        secret_key_base: {}
        ENCRYPTION_KEY={}
        DD_API_KEY = {}
        TWILIO_AUTH_TOKEN={}
        X-Api-Key: {}
        Authorization: token {}
        here's my api key: {}
        the token is {}
        client_secret={}&grant_type=code
        webhookSecret: '{}',
        HASH_SALT={}
        https://{}@o1.ingest.example.io/42
        https://example.org/v1/items?api_key={}&page=2
        vault login --token {}
    """,
    "key": """
        JWT_SECRET="{}"
        NEXTAUTH_SECRET={}
        SECRET_KEY = '{}'
        const apiKey = "{}";
        {{"access_token":"{}","expires_in":3600}}
        {{\\"refresh_token\\":\\"{}\\"}}
        **API key:** `{}`
        API key “{}”
        //registry.example.org/:_authToken={}
        -H "Authorization: Bearer {}"
        PRIVATE-TOKEN: {}
        MAPS_KEY={}
        License key: {}
        use ghp_{}
        use sk-proj-{}
        use sk_live_{}
        use hf_{}
        use glpat-{}
        use xoxb-{}
        use AIza{}
        use whsec_{}
        bot 7012345678:AA{}
        https://hooks.slack.com/services/T01/B02/{}
        https://discord.com/api/webhooks/1234/{}
    """,
    "base64": """
        aws_secret_access_key = {}
        AWS_SESSION_TOKEN={}
        APP_KEY=base64:{}
        AccountName=shop;AccountKey={};EndpointSuffix=example.net
        PrivateKey = {}
        Authorization: Basic {}
        client-key-data: {}
        https://example.net/blob?sv=2026&sig={}
    """,
}
SHAPES = [
    (form.strip().format(value := _VALUES[kind]()), value)
    for kind, forms in _FORMS.items()
    for form in forms.strip().splitlines()
]


def is_hidden(text: str, secret: str) -> bool:
    """Whether masking leaves no four characters of the secret in a row."""
    masked, around = mask_secrets(text), text.replace(secret, MASK)
    pieces = (secret[start : start + 4] for start in range(len(secret) - 3))
    return MASK in masked and not any(each in masked and each not in around for each in pieces)
