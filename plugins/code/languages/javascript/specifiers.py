"""What a specifier alone says of the module that it names."""

import re

_BUILT_IN = """
assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain events fs
http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream
string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib
"""
#: What Bun, Electron, VS Code, k6, Meteor, Docusaurus and Ember give to the code that they run.
_OF_A_HOST = "bun electron vscode k6 meteor @docusaurus @theme @theme-original @generated @ember @glimmer"
_PROVIDED = frozenset(f"{_BUILT_IN} {_OF_A_HOST}".split())
_SCHEME = re.compile(r"[a-zA-Z][\w+.-]*:|//")
#: No published package has such a name.
_OWN = re.compile(r"[.~#$/]|@/")
_MADE_UP = re.compile(
    r"\$(?:app|env)/|\$service-worker$|#(?:app|imports|components|build|head|internal|ui|i18n|pwa|vue-router)(?:/|$)"
    r"|~(?:icons/|(?:\w+-)?pages$)|/?@(?:vite|id|fs)/|/@react-refresh|(?:.*/)?[$+]types(?:[./]|$)|.*\bvirtual\b"
)
_ASSETS = """
astro avif bmp css csv eot frag gif glb glsl gltf gql graphql hbs html ico jpeg jpg json json5 less md mdx mp3 mp4 node
ogg otf pcss pdf png pug riv sass scss sql styl svg toml ttf txt vert wasm wav webm webp wgsl woff woff2 xml yaml yml
"""
_ASSET_ENDINGS = tuple(f".{ending}" for ending in _ASSETS.split())


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def is_provided(specifier: str) -> bool:
    """Whether it is the runtime's, or has a scheme such as ``node:``, ``virtual:`` or ``https:``."""
    return specifier.partition("/")[0] in _PROVIDED or bool(_SCHEME.match(specifier))


def cannot_be_a_package(specifier: str) -> bool:
    return bool(_OWN.match(specifier))


def is_source(specifier: str) -> bool:
    """A query or a loader, as in ``./a?raw`` and ``raw-loader!./a``, makes something else of a file."""
    is_transformed = "?" in specifier or "!" in specifier
    return not (is_transformed or specifier.lower().endswith(_ASSET_ENDINGS) or _MADE_UP.match(specifier))
