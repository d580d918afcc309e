"""The words by which a control says that it pays, sends or deletes, or that it does no harm.

Each line is a list of patterns in one language. A word that is in no list is asked about, so the lists of harms need
not be complete: they only decide which steps need a grant of their own.
"""

import re

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "ru", "zh", "ja")


def _words(spaced: str, unspaced: str = "(?!)", anchor: str = r"\b") -> re.Pattern[str]:
    """Compiles lines of words into one pattern. `unspaced` has symbols, and words of scripts without spaces."""
    return re.compile(rf"{anchor}(?:{'|'.join(line.strip() for line in spaced.strip().splitlines())})\b|{unspaced}")


PAYS = _words(
    r"""
    pay|buy|purchase|donate|subscribe|transfer|withdraw|bid|charge|renew|book|reserve|sell|tip|top up|order
    ^(?:refund|reimburse|check ?out)
    \w*zahlen|\w*zahlungspflichtig\w*|kostenpflichtig\w*|kaufen|kauf
    bestell(?:en|ung)|überweis\w+|buchen|spenden|abonnieren
    payer|acheter|commander|commande|réserver|virer|virement|régler|abonner
    pagar|comprar|pedido|donar|transferir|reservar|suscrib\w+
    paga|pagare|acquista\w*|compra|ordina|ordine|prenota
    pague|encomendar|assinar
    betal\w+|betaal|kopen|koop|bestel|afrekenen
    оплат\w+|купить|заказ\w*|перевести
    """,
    "支付|付款|购买|購買|下单|订单|转账|支払|購入|注文|決済|振込|💳|💰|💸",
)
SENDS = _words(
    r"""
    send|resend|submit|post|publish|share|reply|forward|invite|tweet|comment
    ^(?:e ?mail|message|notify|remind) (?!address|notifications?|settings)\w+
    apply now|sign(?! ?(?:in|on|out))|paper plane
    \w*senden|\w*schicken|veröffentlich\w+|teilen|antworten|weiterleiten|einreichen|übermitteln|posten|einladen
    envoyer|publier|partager|soumettre|répondre|transférer
    enviar|publicar|compartir|responder
    invia\w*|pubblica|condividi|rispondi
    envie|compartilhar|partilhar
    verzend\w*|versturen|verstuur|plaatsen|delen
    отправ\w+|опубликовать|поделиться
    """,
    "发送|發送|提交|发布|送信|投稿|[✉📤📨📧➤✈]",
)
DELETES = _words(
    r"""
    delete|remove|erase|destroy|discard|trash\w*|bin|purge|wipe|revoke|deactivate|terminate|unsubscribe|drop|overwrite
    empty|reset|clear (?:all|history|data)
    (?:cancel|close|end) (?:\w+ )?(?:account|subscription|plan|booking|membership)
    \w*löschen|lösche|entfern\w+|verwerfen|papierkorb|kündig\w+|stornier\w+|leeren|zurücksetzen|widerruf\w*
    supprim\w+|effacer|retirer|corbeille|résilier|vider
    elimin\w+|borrar|quitar|papelera|vaciar
    cancella|rimuovi|cestino
    excluir|apagar|remover|lixeira
    verwijder\w*|wissen|prullenbak
    удал\w+|стереть
    """,
    "删除|刪除|移除|清空|削除|消去|🗑",
)
ENDS = _words(
    r"""
    disconnect|unlink|leave|uninstall|void|ban|suspend|kick|regenerate|rotate|shut ?down|(?:log|sign) ?(?:out|off)
    clear(?! (?:filters?|search|selection|selected))
    trennen|verlassen|abmelden|déconnecter|quitter|desconectar|abandonar|disconnetti|abbandona|sair|verlaten|выйти
    """,
    anchor="^",
)
COMMITS = _words(
    r"""
    confirm|approve|authori[sz]e|finali[sz]e|merge|deploy|irreversibl\w+|permanently|cannot be undone
    bestätigen|abschliessen|genehmigen|freigeben|endgültig|unwiderruflich
    confirmer|valider|confirmar|finalizar|conferma|bevestig\w*|подтвер\w+
    """,
    "确认|確認|確定|确定",
)

# A class or an id is no label: most of the words above mean something else there.
ICONS = {
    "pay": _words("pay|buy|purchase|credit card|place order"),
    "send": _words("send|paper plane|publish"),
    "delete": _words(r"delete|remove|trash\w*|bin|destroy|erase|danger|destructive"),
}
ADDRESSES = _words("delete|remove|destroy|purge|unsubscribe|pay|buy|purchase|transfer|send|confirm|approve|cancel")

# These count only at the start of a label.
HARMLESS = _words(
    r"""
    search|find|filter|sort|next|continue|back|previous|add to (?:cart|basket|bag)|save|update|preview|apply filters?
    (?:log|sign) ?in|go|show|view|order (?:by|history|status|details)
    suchen?|filtern|weiter|zurück|in den warenkorb|speichern|anmelden|vorschau
    recherch\w+|suivant|continuer|retour|enregistrer|buscar|siguiente|continuar|guardar|cerca|avanti|salva
    pesquisar|próximo|salvar|zoeken|volgende|opslaan|найти|поиск|далее|сохранить
    """,
    "^(?:搜索|下一步|保存|検索|次へ)",
    anchor="^",
)
DECLINES = _words(
    r"cancel|no|close|dismiss|keep|back|abbrechen|nein|schliessen|annuler|non|fermer|cancelar|annulla|annuleren|отмена",
    "^(?:取消|キャンセル)",
    anchor="^",
)
HARMLESS_ICONS = _words(
    "search|menu|bars|hamburger|chevron|caret|expand|collapse|next|prev|previous|more|dots|ellipsis|settings|gear|cog"
    "|edit|pencil|filter|sort|info|help|home|zoom|calendar|eye|dismiss",
    r"^[\d<>«»←→↑↓▲▼◀▶☰⋮…+\u2039\u203a-]+ ",
)


def _labels(listed: str) -> re.Pattern[str]:
    """Compiles lines of labels into a pattern for `fullmatch`, so that "Search and replace" is not "Search"."""
    return re.compile("|".join(line.strip() for line in listed.strip().splitlines()))


LOOKS = _labels(
    r"""
    search|find|filters?|sort|next|previous|prev|(next|previous|first|last) page|(go )?back|details|menu|more|help
    (show|view|see|load|read|hide) (more|less|all|details)|view|show|preview|expand|collapse|(expand|collapse) all
    zoom (in|out)|(open|close|toggle) (menu|navigation|sidebar)|(sort|order) by \w+
    suchen?|weiter|zurück|vorschau|mehr anzeigen|menü
    rechercher?|suivant|précédent|retour|détails|buscar|siguiente|anterior|detalles|cerca|avanti|indietro|dettagli
    pesquisar|próximo|detalhes|zoeken|volgende|vorige|найти|поиск|далее|назад|搜索|下一页|上一页|検索|次へ|前へ
    """
)
BACKS_OUT = _labels(
    r"""
    cancel|close|dismiss|no|not now|no,? thanks|(go )?back|x|\u00d7
    abbrechen|nein|schliessen|annuler|non|fermer|cancelar|cerrar|annulla|chiudi|annuleren|sluiten|отмена|取消|キャンセル
    """
)
# These send something, which changes no record of the user's.
ROUTINE_FORMS = _labels(
    r"""
    search|find|filter|apply filters?|preview|(log|sign) ?in|add to (cart|basket|bag)
    suchen?|filtern|vorschau|in den warenkorb|rechercher?|buscar|cerca|pesquisar|zoeken|найти|поиск|搜索|検索
    """
)
SAVES = _labels("save|save changes|update|speichern|enregistrer|guardar|salva|salvar|opslaan|сохранить|保存")
# In an address.
VIEWS = _labels(
    "view|show|index|list|details?|search|edit|change|new|add|history|revisions|diff|preview|recent|log ?in|get|page"
)
LEAVES = _labels(r"(log|sign)[_ -]?(out|off)")
# A link whose label begins so is meant to do something, whatever its address looks like.
ACTS = _words(
    r"""
    (?:un)?(?:archive|assign|block|follow|flag|like|lock|mark|mute|pin|star|watch|install)|(?:up|down)?vote|move|join
    accept|decline|reject|deny|cancel|close|reopen|resolve|restore|revert|undo|retry|restart|run|stop|pause|resume
    activate|enable|disable|turn (?:on|off)|toggle|set|make|grant|promote|duplicate|upgrade|downgrade|claim|redeem
    """,
    anchor="^",
)
