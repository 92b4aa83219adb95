"""Pictures, and the words for each, that are given to SigLIP here and in transformers."""

from PIL import Image, ImageDraw


def drawings():
    """Of several shapes, and larger than the network's square."""
    circle, triangle = Image.new("RGB", (400, 300), "white"), Image.new("RGB", (300, 450), "navy")
    ImageDraw.Draw(circle).ellipse((100, 50, 300, 250), "red")
    ImageDraw.Draw(triangle).polygon([(150, 90), (40, 360), (260, 360)], "yellow")
    house = Image.new("RGB", (600, 360), "skyblue")
    draw = ImageDraw.Draw(house)
    draw.rectangle((0, 280, 600, 360), "green")
    draw.rectangle((200, 160, 400, 300), "wheat")
    draw.rectangle((280, 220, 320, 300), "brown")
    draw.polygon([(180, 160), (300, 60), (420, 160)], "firebrick")
    return {
        "A red circle.": circle,
        "un triángulo AMARILLO": triangle,
        "A child's drawing of a house (дом, 房子), with 1 door!": house,
    }
