"""Names that the languages and their standard libraries use. Seeing one is no reason to guess at the project's own."""

import builtins

_GLOBALS = """
Array Blob Boolean Buffer Date Error Event File FormData Function Headers JSON Map Math Node Number Object Promise Proxy
RegExp Request Response Set String Symbol Text URL WebSocket Worker after afterAll afterEach alert assert before
beforeAll beforeEach clearInterval clearTimeout confirm define describe expect fetch it parseFloat parseInt prompt
require setInterval setTimeout suite test
"""
_METHODS = """
abort accept acquire add addEventListener all any append appendChild apply arrayBuffer at bind blob build bytes call
cancel catch clear clone close collect compile concat connect contains copy count create debug decode delete destroy
digest done emit encode end endsWith entries equals err error every exec execute exists extend fetch fill filter finally
find findIndex first flat flatMap flush fmt forEach formData format from get getName group has hasOwnProperty hash
hashCode includes index indexOf info init insert into isEmpty is_empty items iter join json keys kill last len length
listen load lock log lower map match matches name new next now off on once open parse pipe pop post print push put read
readline recv reduce reject release remove removeEventListener replace reset resolve result reverse run search seek send
set shift size slice some sort splice split start startsWith stop stream string stringify strip take test text then
throw toJSON toString to_string trim type unlock unshift update upper value valueOf values wait warn write
"""

GLOBAL_NAMES = frozenset(_GLOBALS.split()) | frozenset(dir(builtins))
#: In lower case, since Go capitalises the same words.
METHOD_NAMES = frozenset(_METHODS.lower().split()) | {
    name for kind in (str, list, dict, set, object) for name in dir(kind)
}
