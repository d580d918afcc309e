import IMask from "imask";

window.phone = IMask(document.querySelector("#tel"), { mask: "(000) 000-0000", lazy: false });
window.amount = IMask(document.querySelector("#sum"), { mask: Number, thousandsSeparator: ",", radix: "." });
