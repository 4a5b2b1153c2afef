// Prints the sum of all values in an image file, as ImageJ reads it.
public class SumPixels {
    public static void main(String[] files) {
        ij.ImageStack stack = new ij.io.Opener().openImage(files[0]).getStack();
        double sum = 0;
        for (int page = 1; page <= stack.size(); page++) {
            ij.process.ImageProcessor image = stack.getProcessor(page);
            for (int channel = 0; channel < image.getNChannels(); channel++) {
                for (float value : (float[]) image.toFloat(channel, null).getPixels()) {
                    sum += value;
                }
            }
        }
        System.out.println(Math.round(sum));
    }
}
