"""Ten changes of a few lines, each of which adds a bug, for `check changes`.

A model wrote them. docs/benchmarks.md says which of them the search was tuned on.
"""

from bench.planted.bug import Bug


def _in_sqlite(name: str, function: str, after: str, witness: bytes, *lines: str) -> Bug:
    return Bug(name, "sqlite", "sqlite3.c", function, after, witness, lines)


def _in_libxml2(name: str, function: str, after: str, witness: bytes, *lines: str) -> Bug:
    file = "SAX2.c" if "SAX2" in function else "valid.c"
    return Bug(name, "libxml2", file, function, after, witness, lines)


BUGS: tuple[Bug, ...] = (
    _in_sqlite(
        "trim-set",
        "trimFunc",
        "aLen = (unsigned*)&azChar[nChar];",
        b"SELECT trim('ab', 'abcdefghijklmnopqrstuvwxyz0123456789');",
        "if( nIn>0 && nIn<4 ){",
        "  if( nChar>32 )",
        "    BUG;",
        "}",
    ),
    _in_sqlite(
        "replace-inside",
        "replaceFunc",
        "nRep = sqlite3_value_bytes(argv[2]);",
        b"SELECT replace('abab', 'ab', 'abc');",
        "if( nPattern>1 && nRep>nPattern ){",
        "  if( memcmp(zRep, zPattern, nPattern)==0 )",
        "    BUG;",
        "}",
    ),
    _in_sqlite(
        "instr-blob",
        "instrFunc",
        "nNeedle = sqlite3_value_bytes(argv[1]);",
        b"SELECT instr(12345.5, x'3435');",
        "if( typeNeedle==SQLITE_BLOB && nNeedle>1 ){",
        "  if( typeHaystack==SQLITE_FLOAT )",
        "    BUG;",
        "}",
    ),
    _in_sqlite(
        "round-digits",
        "roundFunc",
        "r = sqlite3_value_double(argv[0]);",
        b"SELECT round(-0.25, 17);",
        "if( n>15 && n<30 ){",
        "  if( r<0 && r>-1 )",
        "    BUG;",
        "}",
    ),
    _in_sqlite(
        "collated-default",
        "sqlite3AddDefaultValue",
        "pCol = &(p->aCol[p->nCol-1]);",
        b"CREATE TABLE t(a COLLATE nocase NOT NULL DEFAULT -1);",
        "if( pCol->notNull && (pCol->colFlags & COLFLAG_HASCOLL) ){",
        "  if( pExpr->op==TK_UMINUS )",
        "    BUG;",
        "}",
    ),
    _in_libxml2(
        "notation-ids",
        "xmlAddNotationDecl",
        "table = (xmlNotationTablePtr) dtd->notations;",
        b'<!DOCTYPE a [<!NOTATION m SYSTEM "s"><!NOTATION n PUBLIC "abc" "abc">]><a/>',
        "if (table != NULL && PublicID != NULL && SystemID != NULL) {",
        "    if (xmlStrlen(PublicID) > 2 && xmlStrEqual(PublicID, SystemID))",
        "        BUG;",
        "}",
    ),
    _in_libxml2(
        "instruction-attribute",
        "xmlSAX2ProcessingInstruction",
        "parent = ctxt->node;",
        b'<a><b><?style href="#"?></b></a>',
        "if (data != NULL && ctxt->nodeNr > 1) {",
        "    if (strncmp((const char *) data, \"href=\", 5) == 0 && data[5] && data[6] == '#')",
        "        BUG;",
        "}",
    ),
    _in_libxml2(
        "long-parameter-entity",
        "xmlSAX2EntityDecl",
        "if (ctx == NULL) return;",
        b"<!DOCTYPE a [<!ENTITY % " + b"e" * 70 + b' SYSTEM "s">]><a/>',
        "if (type == XML_EXTERNAL_PARAMETER_ENTITY) {",
        "    if (xmlStrlen(name) > 64)",
        "        BUG;",
        "}",
    ),
    _in_libxml2(
        "fixed-choice",
        "xmlSAX2AttributeDecl",
        "xmlChar *name = NULL, *prefix = NULL;",
        b'<!DOCTYPE a [<!ATTLIST a b (x|y|z) #FIXED "z">]><a/>',
        "if (def == XML_ATTRIBUTE_FIXED && tree && tree->next && tree->next->next) {",
        "    if (xmlStrEqual(defaultValue, tree->next->next->name))",
        "        BUG;",
        "}",
    ),
    _in_libxml2(
        "defaulted-namespaces",
        "xmlSAX2StartElementNs",
        "parent = ctxt->node;",
        b'<!DOCTYPE a [<!ATTLIST p:a b CDATA "c">]><p:a xmlns:p="u:" xmlns:q="v:" xmlns="w:"/>',
        "if (nb_defaulted > 0 && prefix != NULL) {",
        "    if (nb_namespaces > 2)",
        "        BUG;",
        "}",
    ),
)
