"""Words that say nothing of a subject. A passage that shares only these with a question does not answer it.

The lists are short on purpose. Longer ones drop words such as "back", "free" and "order", which customers
search for. They are model-written. In other languages common words only weigh little.
"""

_LISTS = {
    "en": """a about am an and any are as at be been being but by can could d did do does for from had has
        have he hello her hi him his how i if in into is it its ll m me my of on or our please re s shall she
        should so some t than thanks that the their them then there these they this those to us ve was we were
        what when where which who whom why will with would you your""",
    "de": """aber als am an auch auf aus bei bin bitte da darf das dass dem den der des die du ein eine einem
        einen einer eines er es für gibt habe haben hallo hat ich ihr ihre im in ist kann können man mein
        meine meinen mich mir mit oder sich sie sind so um und uns vom von wann war warum was welche wenn wer
        werden wie wir wird wo zu zum zur""",
    "es": """a al algo como cómo con cual cuál cuando cuándo de del donde dónde el él en es esta está este
        esto favor ha hay hola la las le lo los me mi mis nos o para pero por puede puedo que qué quien quién
        se si son su sus te tengo tiene tu un una unos usted y yo""",
    "fr": """a à ai au aux avec avez bonjour c ce ces cet cette comment d dans de des du elle en est et il ils
        j je l la le les leur m ma mais me merci mes mon n nos notre nous on ou où par peut peux pour pourquoi
        puis qu quand que quel quelle quelles quels qui quoi s sa se ses si son sont suis sur t tu un une vos
        votre vous y""",
    "id": """ada adalah akan aku anda apa apakah atau bagaimana berapa berapakah bisa bisakah boleh dalam dan
        dapat dari dengan di dia dimana dimanakah halo ia ini itu jika juga kalau kami kamu kapan kapankah ke
        kenapa kita mana manakah mengapa mereka oleh pada saya sebuah siapa siapakah sudah telah tolong untuk
        yang""",
    "it": """a ai al alla che chi ci ciao come con cosa da dal dei del della di dove e è gli ha ho i il in io
        l la le lo ma mi mia mio nel nella o per perché posso può qual quale quando se si sono su un una uno
        vi""",
    "nl": """aan als ben bij dan dat de die dit een en er hallo heb heeft het hoe ik in is je kan mag me met
        mijn naar of om op te u uw van voor waar waarom wanneer wat we welke wie wordt ze zijn""",
    "pt": """a à ao aos as com como da das de do dos e é ela ele em essa esse esta está este eu favor há isso
        mas me meu minha na nas no nos o olá onde os ou para pode por posso qual quando que quem são se seu
        sua tem tenho um uma você""",
}

FUNCTION_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}
